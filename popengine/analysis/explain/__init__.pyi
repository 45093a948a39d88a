from . import drivers as drivers
from .cell import explain_cell as explain_cell
from .learned_rates import building_rates as building_rates
from .learned_rates import land_rates as land_rates
