# Runs pip with Lambda's values for environment markers. Its own --platform and
# --python-version choose wheels, but leave markers describing this machine.
import runpy
import sys

if sys.path[0] == "":
    del sys.path[0]

from pip._internal.cli import cmdoptions
from pip._vendor.packaging import markers

version, machine = sys.argv[1:3]
del sys.argv[1:3]
environment = dict(markers.default_environment())
if environment["python_version"] != version:
    newest = version + ".99"
    environment.update(python_version=version, python_full_version=newest, implementation_version=newest)
environment.update(
    os_name="posix",
    sys_platform="linux",
    platform_system="Linux",
    platform_machine=machine,
    implementation_name="cpython",
    platform_python_implementation="CPython",
)
markers.default_environment = lambda: dict(environment)

# With --platform pip refuses a package that comes only as source. Most are plain
# Python, and skiff checks the tags of whatever is built here.
cmdoptions.check_dist_restriction = lambda *args, **kwargs: None

runpy.run_module("pip", run_name="__main__", alter_sys=True)
