# Written by Laneway. Whatever Python would import from the user's checkout, it imports from this worktree.
import os
import sys

CHECKOUT, WORKTREE = __PATHS__


def is_below(path, directory):
    return (path + os.sep).startswith(directory + os.sep)


def moved(path):
    if not isinstance(path, str) or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if is_below(real, CHECKOUT) and not any(is_below(real, kept) for kept in KEPT):
        return WORKTREE + real[len(CHECKOUT):]
    return path


class Finder:
    """Corrects the other finders, since some editable installs bring one of their own."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        path = path and [moved(entry) for entry in path]
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1:]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if not spec.has_location or moved(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(moved(spec.origin)):
                raise ModuleNotFoundError("No module named %r" % name, name=name)
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, moved(spec.origin))
        return None


def run_the_next_sitecustomize():
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if os.path.realpath(entry) != HERE])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


HERE = os.path.dirname(os.path.realpath(__file__))
# These can lie in the checkout, as when that is the user's home, and are not its code.
KEPT = [os.path.realpath(path) for path in (WORKTREE, HERE, sys.prefix, sys.base_prefix)]
KEPT = [path for path in KEPT if not is_below(CHECKOUT, path)]

sys.path[:] = [moved(entry) for entry in sys.path]
sys.meta_path.insert(0, Finder)
run_the_next_sitecustomize()
