"""Go, Rust, Maven and Gradle, whose own tool does everything."""

from towline.operations.setup.detection.project import Commands, Project


def go(project: Project) -> Commands | None:
    if not project.files("go.mod"):
        return None
    return Commands("Go", [["go", "mod", "download"]], [["go", "fmt", "./..."]], [["go", "test", "./..."]])


def rust(project: Project) -> Commands | None:
    if not project.files("Cargo.toml"):
        return None
    whole = "[workspace]" in project.text("Cargo.toml")
    format, test = ["cargo", "fmt", *["--all"] * whole], ["cargo", "test", *["--workspace"] * whole]
    return Commands("Rust", [["cargo", "fetch"]], [format], [test])


def maven(project: Project) -> Commands | None:
    if not project.files("pom.xml"):
        return None
    # No set-up: the goals that fetch ahead fail on modules that depend on each other, and the build fetches anyway.
    mvn = ["./mvnw" if project.files("mvnw") else "mvn", "-B"]
    formats = [[*mvn, "spotless:apply"]] if "spotless-maven-plugin" in project.text("pom.xml") else []
    return Commands("Maven", format=formats, checks=[[*mvn, "test"]])


def gradle(project: Project) -> Commands | None:
    if not (builds := project.files("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")):
        return None
    run = ["./gradlew" if project.files("gradlew") else "gradle", "--no-daemon"]
    formats = [[*run, "spotlessApply"]] if "spotless" in project.text(*builds) else []
    return Commands("Gradle", format=formats, checks=[[*run, "test"]])
