"""Files that users write, and files that Huerta keeps."""
