from .comparison import Comparison as Comparison
from .comparison import holdout_comparison as holdout_comparison
from .finer_counts import forget_finer_counts as forget_finer_counts
from .finer_counts import has_finer_counts as has_finer_counts
from .finer_counts import kept_finer_counts as kept_finer_counts
from .finer_counts import population_columns as population_columns
from .finer_counts import score_finer_counts as score_finer_counts
from .totals import geotiff_sums as geotiff_sums
