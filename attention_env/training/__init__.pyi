from .exporting import export as export
from .launch import train as train
from .launch import train_seeds as train_seeds
from .network import SetNetwork as SetNetwork
from .recipe import Recipe as Recipe
from .set_policy import SetPolicy as SetPolicy
from .vec_env import AttentionVecEnv as AttentionVecEnv
from .vec_env import HideColumns as HideColumns
