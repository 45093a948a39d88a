"""From rows of people to census units: boundaries, matches, subtotals and the chosen area."""
