"""Finding the Java that Spark would use."""

import os
import shutil

from avf.errors import SettingError


def require_java() -> str:
    """The path of the `java` program."""
    home = os.getenv("JAVA_HOME")
    if java := shutil.which("java", path=os.path.join(home, "bin") if home else None):
        return java
    absent = f"JAVA_HOME={home} has no bin/java" if home else "there is no java on the PATH"
    raise SettingError(
        f"Spark needs Java 17, and {absent}; install it (apt install openjdk-17-jre-headless, "
        "or brew install openjdk@17), or set JAVA_HOME"
    )
