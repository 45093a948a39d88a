from .comparison import Comparison as Comparison
from .comparison import holdout_comparison as holdout_comparison
from .finer_counts import survey_comparison as survey_comparison
from .paper_tests import DENSITIES as DENSITIES
from .paper_tests import cross_predictions as cross_predictions
from .paper_tests import member_label as member_label
from .paper_tests import paper_tables as paper_tables
