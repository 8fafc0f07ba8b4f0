"""Prints what building an extension for this interpreter takes, as NUL-separated fields."""

import os
import sys
import sysconfig

fields = [
    sys.implementation.name,
    sys.version_info.minor,
    sys.version,
    sysconfig.get_config_var("EXT_SUFFIX"),
    hasattr(sys, "gettotalrefcount"),
    sysconfig.get_path("include"),
    sysconfig.get_path("platinclude"),
]
sys.stdout.buffer.write(os.fsencode("\0".join(map(str, fields))))
