"""From the collar's evolution to growth by mergers: sections 4.2 and 5.1 of Liu et al. (2025)."""
