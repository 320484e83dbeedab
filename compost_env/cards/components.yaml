# The default components of Compostate Bien; docs/components.md describes the format.
# The rulebook gives the tomato's cost, the cap, the purple face and the numbers of recyclables,
# menus, bugs and predators. The rest is our own, tuned so that the co-op medals are within reach.
format_version: 1
cap: 9
supply: 45
dice:
  plain: [dry, dry, dry, wet, wet, oxygen]
  abundance: [dry, dry, wet, wet, oxygen, all]
organics:
  tomato: {dry: 4, wet: 1, oxygen: 0, points: 4}
  lettuce: {dry: 3, wet: 1, oxygen: 0, points: 3}
  cucumber: {dry: 4, wet: 0, oxygen: 1, points: 5}
  strawberry: {dry: 3, wet: 0, oxygen: 1, points: 4}
  watermelon rind: {dry: 5, wet: 0, oxygen: 2, points: 8}
  melon rind: {dry: 5, wet: 1, oxygen: 1, points: 7}
  apple core: {dry: 3, wet: 1, oxygen: 1, points: 5}
  pear core: {dry: 3, wet: 2, oxygen: 0, points: 4}
  banana peel: {dry: 3, wet: 2, oxygen: 1, points: 6}
  orange: {dry: 4, wet: 1, oxygen: 2, points: 8}
  lemon: {dry: 3, wet: 1, oxygen: 2, points: 7}
  grape stems: {dry: 2, wet: 2, oxygen: 1, points: 5}
  carrot peel: {dry: 2, wet: 2, oxygen: 0, points: 3}
  potato peel: {dry: 3, wet: 3, oxygen: 0, points: 5}
  pumpkin: {dry: 4, wet: 2, oxygen: 1, points: 7}
  onion skin: {dry: 1, wet: 3, oxygen: 1, points: 5}
  broccoli stalk: {dry: 3, wet: 2, oxygen: 2, points: 8}
  corn cob: {dry: 1, wet: 4, oxygen: 2, points: 8}
  avocado pit: {dry: 2, wet: 2, oxygen: 3, points: 9}
  coffee grounds: {dry: 4, wet: 2, oxygen: 0, points: 5}
  yerba mate: {dry: 3, wet: 0, oxygen: 2, points: 6}
  tea leaves: {dry: 2, wet: 1, oxygen: 1, points: 4}
  eggshell: {dry: 1, wet: 2, oxygen: 2, points: 6}
  nutshells: {dry: 0, wet: 4, oxygen: 2, points: 7}
  stale bread: {dry: 2, wet: 3, oxygen: 1, points: 6}
  grass clippings: {dry: 5, wet: 0, oxygen: 1, points: 6}
  wilted flowers: {dry: 2, wet: 3, oxygen: 0, points: 4}
  paper napkin: {dry: 0, wet: 3, oxygen: 1, points: 4}
  egg carton: {dry: 0, wet: 5, oxygen: 1, points: 6}
  twigs: {dry: 1, wet: 3, oxygen: 3, points: 9}
recyclable: {points: -3}
events:
  chopped small: {anchor: {dry: -1, wet: -1}}
  well mixed: {anchor: {oxygen: -1}}
  rich in nitrogen: {anchor: {points: 2}}
  worm favourite: {anchor: {points: 3}}
  left whole: {anchor: {oxygen: 1, points: 2}}
  soggy: {anchor: {dry: 2, points: 1}}
  dried out: {anchor: {wet: 2, points: 1}}
  rain: {everyone: {wet: 1}}
  autumn leaves: {everyone: {dry: 1}}
  heat wave: {everyone: {wet: -2}}
  turn the pile: {drawer: {oxygen: 2}}
  packed down: {drawer: {oxygen: -1}}
menus:
  - [tomato, eggshell, twigs]
  - [lettuce, nutshells, orange]
  - [cucumber, wilted flowers, avocado pit]
  - [strawberry, stale bread, broccoli stalk]
  - [pear core, egg carton, watermelon rind]
  - [carrot peel, lemon, corn cob]
  - [tea leaves, potato peel, melon rind]
  - [paper napkin, yerba mate, pumpkin]
  - [apple core, onion skin, grass clippings]
  - [grape stems, coffee grounds, banana peel]
bugs:
  earthworm: {discount: {oxygen: 1}}
  woodlouse: {discount: {dry: 1}}
  slug: {discount: {wet: 1}}
  ant: {supply_rate: 2, start: {dry: 2}}
  beetle: {digs: true, start: {oxygen: 2}}
  springtail: {rerolls: true, start: {wet: 1}}
  soldier fly: {extra_bonus_dice: 1}
  millipede: {points_per_organic: 1}
  mite: {start: {dry: 1, wet: 1, oxygen: 1}}
predators:
  toad: {level: 1, cap: 5}
  spider: {level: 2, web: true, steals: 1}
  hen: {level: 3, eats_every: 3}
  centipede: {level: 4, steals: 3}
