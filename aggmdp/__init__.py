"""How many states should a Markov decision process have?"""

import lazy_loader

# Names load on first use, so the command line starts without numba, pandas or matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
