from .descriptions import LEARNER_LABELS as LEARNER_LABELS
from .descriptions import META_MODELS as META_MODELS
from .descriptions import METHODS as METHODS
from .descriptions import PARAMETER_LABELS as PARAMETER_LABELS
from .descriptions import SEARCHES as SEARCHES
from .descriptions import WHOLE as WHOLE
from .refusals import unread_settings as unread_settings
from .stacking.learners import parameter_names as parameter_names
