from . import scenario as scenario
from . import training as training
from . import vision as vision
from .common.errors import InputError as InputError
from .envs.film import film as film
from .envs.sampling import sample_envs as sample_envs
from .evaluation import Results as Results
from .evaluation import Rollout as Rollout
from .evaluation import Wrapped as Wrapped
from .evaluation import compare as compare
from .evaluation import rollout as rollout
from .evaluation import score_episodes as score_episodes
from .live import Tracker as Tracker
from .observer.encoding import decode as decode
from .observer.layout import COLUMNS as COLUMNS
from .playback import play as play
from .policies import load_policy as load_policy
from .scenario import Scenario as Scenario
from .scenario import Spec as Spec
from .scenario import load_scenario as load_scenario
from .scenario import save_scenario as save_scenario

__version__: str
