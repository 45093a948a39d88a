from .covariates import covariate_labels as covariate_labels
from .covariates import covariate_raster as covariate_raster
from .provenance import byline as byline
from .run import GRID as GRID
from .run import RELIABILITY as RELIABILITY
from .run import Run as Run
from .run import open_run as open_run
from .run import staging_folder as staging_folder
