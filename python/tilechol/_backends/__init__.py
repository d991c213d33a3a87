"""The back ends: one file for each array framework, which registers itself when it is imported.

Every file here is imported with tilechol, so none may import its framework until it is used.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{_module.name}", __name__)
