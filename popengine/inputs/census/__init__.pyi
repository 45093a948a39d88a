from .columns import count_columns as count_columns
from .join import Join as Join
from .keys import references as references
from .level_files import level_boundaries as level_boundaries
from .level_files import level_table as level_table
from .template import write_template as write_template
from .units import BASES as BASES
from .units import Census as Census
