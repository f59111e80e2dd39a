# A package that is built by the requirement $1, with the backend $2.
mkdir -p src/shop
printf '%s\n' .venv __pycache__ '*.egg-info' >.gitignore
cat >pyproject.toml <<END
[project]
name = "shop"
version = "1.0.0"
requires-python = ">=3.9"
dependencies = ["six==1.17.0"]

[build-system]
requires = ["$1"]
build-backend = "$2"
END
echo 'ANSWER = 0' >src/shop/__init__.py
cat >src/shop/check.py <<'END'
import six
from shop import ANSWER

six.print_("answer is", ANSWER)
assert ANSWER == 42
END
