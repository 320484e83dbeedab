"""The window of `render_mode="human"`."""

import os

from PIL import Image

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Window:
    """Once somebody closes it, the game goes on unseen, at full speed."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        pygame.display.init()
        self._window: pygame.Window | None = pygame.Window(title, size)
        self._clock = pygame.time.Clock()

    def show(self, picture: Image.Image, frames_a_second: float) -> None:
        if self._window is None:
            return
        frame = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        self._window.get_surface().blit(frame, (0, 0))
        self._window.flip()
        self._clock.tick(frames_a_second)
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
