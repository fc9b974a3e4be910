from .checked import enumerate_best as enumerate_best
from .checked import forward_backward as forward_backward
from .checked import k_best as k_best
from .checked import viterbi as viterbi
from .checked_graph import graph_marginals as graph_marginals
from .checked_graph import solve_graph as solve_graph
from .validation import InferenceError as InferenceError
