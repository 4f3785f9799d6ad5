"""From the flags of `sweep run` to deployments. Everything is validated, and nothing is started."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.datafiles import suggestion
from sweep.drivers.adhoc import bare_config, command_deployment
from sweep.drivers.attach import DEFAULT_MOCK_PORT, Address, AttachedDeployment
from sweep.drivers.base import UNSTATED_VERSION, Absent, Setup
from sweep.drivers.docker.deployment import DockerDeployment
from sweep.drivers.docker.engine import Engine
from sweep.drivers.docker.images import IMAGE_REFERENCE, makers_image
from sweep.drivers.fallback import FallbackDeployment
from sweep.drivers.interface import Deployment
from sweep.drivers.launchers import PackageLauncher, ProgramLauncher
from sweep.drivers.process import ProcessDeployment
from sweep.errors import InputError
from sweep.manifests.config import Config
from sweep.manifests.loader import find_project, shipped_names
from sweep.manifests.locks import stored_lock
from sweep.manifests.releases import latest
from sweep.manifests.schema import DEFAULT_VARIANT, NAME_PATTERN
from sweep.resources import gateways_folder

DRIVERS = ("auto", "docker", "process")
_SELECTOR = re.compile(r"(?P<place>.*?)(\+(?P<variant>[^+@/]*))?(@(?P<version>[^@/]*))?")


@dataclass(frozen=True)
class _Choice:
    """`place` is a name or a folder, with the variant, as --gateway takes it; empty with no manifest."""

    config: Config
    place: str = ""
    version_is_stated: bool = False
    flags: tuple[str, ...] = ()
    is_named: bool = True

    def as_published(self) -> Setup:
        selector = ("--gateway", f"{self.place}@{self.config.version}", *self.flags)
        return Setup.of(self.config, stored_lock(self.config) or "", selector)

    def users_own(self, source: str, *flags: str) -> Setup:
        """What the user supplies is not the pin unless they say that it is."""
        flags += self.flags
        if self.version_is_stated:
            return Setup.of(self.config, source, ("--gateway", f"{self.place}@{self.config.version}", *flags))
        manifest = ("--gateway", self.place) if self.place else ()
        return Setup.of(self.config, source, (*manifest, *flags), version=UNSTATED_VERSION)


def select(
    *,
    gateways: Sequence[str] = (),
    driver: str = "auto",
    routes: Sequence[tuple[str, str]] = (),
    command: str | None = None,
    attach: str | None = None,
    name: str | None = None,
    images: Sequence[str] = (),
    programs: Sequence[str] = (),
    mock_port: int | None = None,
    model: str | None = None,
) -> list[Deployment]:
    """Raises `InputError`. docs/reference/drivers.md describes the flags."""
    own_images, own_programs = _pairs("--image", "REF", images), _pairs("--program", "PATH", programs)
    _check_flags(driver, command, attach, name, mock_port)
    if attach is not None:
        if command is not None or images or programs:
            raise InputError(
                "--attach sweeps one running gateway; leave out --command, --image and --program"
            )
        return [_attached(attach, gateways, routes, name, mock_port or DEFAULT_MOCK_PORT, model)]
    takes_all = not (gateways or own_images or own_programs or command is not None)
    selectors = shipped_names() if takes_all else gateways
    choices = [replace(each, is_named=not takes_all) for name in selectors for each in _choices(name, model)]
    for project in {**own_images, **own_programs}:
        if not any(_names(choice.config) & {project} for choice in choices):
            choices += _choices(project, model)
    engine = Engine()
    deployments = [_deployment(choice, driver, engine, own_images, own_programs) for choice in choices]
    if command is not None:
        deployments.append(
            command_deployment(command, bare_config("--command", name or "command", routes, model))
        )
    return _distinct(deployments)


def select_one(
    selector: str,
    *,
    driver: str,
    images: Sequence[str],
    programs: Sequence[str],
    model: str | None,
    alias: str = "",
) -> Deployment:
    """With no variant named, the default config. Images and programs of other gateways are passed over.

    An `alias` takes the place of each backend's usual model.
    """
    own_images, own_programs = _pairs("--image", "REF", images), _pairs("--program", "PATH", programs)
    choice = _choices(selector, model)[0]
    if alias:
        manifest = choice.config.manifest
        backends = {
            name: table.model_copy(update={"model": alias}) for name, table in manifest.backends.items()
        }
        choice = replace(
            choice, config=replace(choice.config, manifest=manifest.model_copy(update={"backends": backends}))
        )
    return _deployment(choice, driver, Engine(), own_images, own_programs)


def select_with_config(
    path: Path,
    *,
    gateways: Sequence[str],
    driver: str = "auto",
    images: Sequence[str] = (),
    programs: Sequence[str] = (),
    backends: Sequence[str] = (),
) -> list[tuple[Deployment, Config]]:
    """The gateways as `select` finds them, each with the user's file in place of its own."""
    from sweep.user_config.adapting import with_users_file

    own_images, own_programs = _pairs("--image", "REF", images), _pairs("--program", "PATH", programs)
    if not (gateways := gateways or [*own_images, *own_programs]):
        raise InputError(f"--config: say whose config {path} is, with --gateway NAME")
    flags = ("--config", str(path), *(word for each in backends for word in ("--backend", each)))
    engine, chosen, aliases = Engine(), [], _pairs("--backend", "BACKEND", backends, named="alias")
    for selector in dict.fromkeys(gateways):
        choice = _choices(selector, None)[0]
        if variant := choice.config.variant:
            raise InputError(f"--config takes the place of a variant; leave out +{variant}")
        config = with_users_file(choice.config, path, aliases)
        place = choice.place.removesuffix(f"+{DEFAULT_VARIANT}")
        choice = replace(choice, config=config, place=place, flags=flags)
        chosen.append((_deployment(choice, driver, engine, own_images, own_programs), config))
    if strays := {*own_images, *own_programs}.difference(*(_names(config) for _, config in chosen)):
        raise InputError(f"{min(strays)} has --image or --program, and no --gateway; add it")
    distinct = _distinct([deployment for deployment, _ in chosen])
    return [pair for pair in chosen if pair[0] in distinct]


def _check_flags(
    driver: str, command: str | None, attach: str | None, name: str | None, port: int | None
) -> None:
    if driver not in DRIVERS:
        raise InputError(f"--driver: unknown driver {driver!r}; {suggestion(driver, list(DRIVERS))}")
    if driver == "docker" and command is not None:
        raise InputError("--command runs on this machine, not in Docker; leave out --driver, or use --image")
    if name is not None and command is None and attach is None:
        raise InputError("--name names the gateway of --command or --attach; add one, or use --gateway")
    if name is not None and not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"--name: {name!r} is not a name; use only letters, digits and . _ -")
    if port is not None and (attach is None or not 0 < port < 65536):
        raise InputError("--mock-port goes with --attach, and takes a port from 1 to 65535")


def _pairs(flag: str, kind: str, texts: Sequence[str], named: str = "gateway") -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise InputError(f"{flag}: {text!r} is not NAME={kind}; name the {named} too")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{flag}: {name} is given twice; keep one")
    return pairs


def _choices(selector: str, model: str | None) -> list[_Choice]:
    parts = _SELECTOR.fullmatch(selector)
    is_folder = parts is None or Path(selector).exists()
    place, variant, version = (
        (selector, None, None) if is_folder or not parts else parts.group("place", "variant", "version")
    )
    if version == "":
        raise InputError(f"--gateway: {selector!r} has no version after the @; add one, or `latest`")
    project = find_project(place)
    version = latest(project) if version == "latest" else version and re.sub(r"^v(?=\d)", "", version)
    configs = {config.variant or DEFAULT_VARIANT: config for config in project.configs(version)}
    if variant is not None and variant not in configs:
        raise InputError(f"{project.name} has no variant {variant!r}; {suggestion(variant, list(configs))}")
    # One model's name cannot stand for two backends, and some gateways refuse to start with it.
    configs = {name: replace(config, model=model, falls_back=not model) for name, config in configs.items()}
    variants = configs[DEFAULT_VARIANT].manifest.variants
    only_by_name = {name for name, each in variants.items() if not each.by_default}
    return [
        _Choice(config, f"{place}+{name}" if len(configs) > 1 else place, bool(version))
        for name, config in configs.items()
        if name == variant or (variant is None and name not in only_by_name)
    ]


def _names(config: Config) -> set[str]:
    """What --image and --program may call it."""
    return {config.name, config.project, str(config.path.parent), f"./{config.path.parent}"}


def _given(values: Mapping[str, str], config: Config) -> str | None:
    return values.get(config.name) or next((values[name] for name in _names(config) & set(values)), None)


def _deployment(
    choice: _Choice, driver: str, engine: Engine, images: Mapping[str, str], programs: Mapping[str, str]
) -> Deployment:
    config = choice.config
    image, program = _given(images, config), _given(programs, config)
    if image and program:
        raise InputError(f"{config.project} has both --image and --program; keep one")
    if program:
        path, pin = _executable(program)
        setup = choice.users_own(pin, "--program", f"{config.project}={program}")
        return ProcessDeployment(setup, ProgramLauncher(config, path, pin))
    if image:
        if driver == "process":
            raise InputError("--image needs Docker; leave out --driver process, or use --program")
        if not IMAGE_REFERENCE.fullmatch(image):
            raise InputError(f"--image: {image!r} is not an image; write one such as name:tag")
        return DockerDeployment(
            choice.users_own(image, "--image", f"{config.project}={image}"), engine, image
        )
    return _from_manifest(choice, driver, engine)


def why_left_out(config: Config) -> str:
    return f"it is opt-in, as {config.manifest.opt_in}; sweep it with --gateway {config.project}"


def _from_manifest(choice: _Choice, driver: str, engine: Engine) -> Deployment:
    config, manifest, setup = choice.config, choice.config.manifest, choice.as_published()
    if manifest.unavailable and not choice.version_is_stated:
        return Absent(setup, "install", manifest.unavailable)
    if manifest.opt_in and not choice.is_named:
        return Absent(setup, "install", why_left_out(config))
    if manifest.conda and driver != "docker":
        return ProcessDeployment(setup, PackageLauncher(config))
    if manifest.conda and not manifest.image:
        return Absent(setup, "build", "no image is built from a conda package; leave out --driver docker")
    if manifest.package and not manifest.conda:
        docker, process = DockerDeployment(setup, engine), ProcessDeployment(setup, PackageLauncher(config))
        return {"docker": docker, "process": process}.get(driver) or FallbackDeployment(docker, process)
    cure = f"give a build of it with --program {config.project}=PATH"
    if manifest.image is None:
        return Absent(setup, "install", f"it has no published package or image; {cure}, or use --attach")
    if driver == "process":
        return Absent(setup, "pull", f"it is published only as an image, which needs Docker; or {cure}")
    return DockerDeployment(setup, engine, makers_image(config))


def _executable(given: str) -> tuple[str, str]:
    """Its path, with links kept since a virtual environment depends on them, and its digest."""
    expanded = os.path.expanduser(given)  # noqa: PTH111  (pathlib raises on an unknown user)
    found = shutil.which(Path(expanded).absolute()) or shutil.which(expanded)
    if found is None:
        raise InputError(f"--program: {given} is not an executable file; build it, or correct the path")
    try:
        with Path(found).open("rb") as file:
            return str(Path(found).absolute()), f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise InputError(f"--program: {given}: {error.strerror}") from None


def _attached(
    url: str,
    gateways: Sequence[str],
    routes: Sequence[tuple[str, str]],
    name: str | None,
    mock_port: int,
    model: str | None,
) -> Deployment:
    address = Address.parse(url)
    if len(gateways) > 1:
        raise InputError("--attach sweeps one running gateway; give at most one --gateway")
    if gateways:
        choice = _choices(gateways[0], model)[0]
        choice = replace(choice, config=replace(choice.config, project=name, variant="")) if name else choice
        if choice.config.path.is_relative_to(gateways_folder()):  # its user has no such alias of ours
            choice = replace(choice, config=replace(choice.config, falls_back=False))
    else:
        choice = _Choice(bare_config("--attach", name or "attached", routes, model))
    if choice.config.manifest.capture.source == "log":
        raise InputError(f"--attach: {choice.config.name} is measured from its log; start it with --program")
    flags = ["--attach", url, "--mock-port", str(mock_port), *(["--name", name] if name else [])]
    return AttachedDeployment(choice.users_own(url, *flags).with_settings(), address, mock_port)


def _distinct(deployments: Sequence[Deployment]) -> list[Deployment]:
    by_label: dict[str, Deployment] = {}
    for deployment in deployments:
        label = deployment.gateway.label
        first = by_label.setdefault(label, deployment)
        if first is not deployment and first.identity != deployment.identity:
            raise InputError(f"two different gateways are both {label}; rename one")
    return list(by_label.values())
