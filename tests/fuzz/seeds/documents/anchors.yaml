---
base: &base {lr: 2e-5, on: true, list: [1, "2", ~]}
more: &more
  text: |
    two
    lines
case:
  <<: [*base, *more]
  lr: !!str 3  # a note
  ? key
  : - 'it''s'
    - >-
      folded
