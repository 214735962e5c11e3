"""Builds the `galscale` command, and turns failures into one message and an exit status."""

import gc
import os
import sys
from pkgutil import resolve_name
from typing import Annotated

import typer

import galscale
from galscale.cli import commands, forward
from galscale.errors import GalscaleError
from galscale.registry import PLUGIN_FILES, Registry, load_registry

BAD_INPUT = 2


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"galscale {galscale.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    plugin: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py", help="A plugin that is not installed.")
    ] = None,
) -> None:
    """Galaxy scaling relations from noisy, truncated catalogues."""
    if plugin:
        os.environ[PLUGIN_FILES] = os.pathsep.join([os.environ.get(PLUGIN_FILES, ""), *plugin])


def build_app(registry: Registry) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in registry.names("command"):
        try:
            command = resolve_name(registry.load("command", name).cli)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
        except Exception as error:
            typer.echo(f"Warning: the command {name!r} is unavailable: {error}", err=True)
    for name in ("run", "catalog", "compare", "init", "report", "cite", "new_plugin"):
        app.command()(getattr(commands, name))
    for name in ("mock", "calibrate", "observe"):
        app.command()(getattr(forward, name))
    app.command("list")(commands.list_components)
    return app


def main() -> None:
    # The scientific stack creates a million long-lived objects; rescanning them costs 0.3 s.
    gc.set_threshold(300_000)
    try:
        registry = load_registry()
        for package, why in registry.failures.items():
            typer.echo(f"Warning: the plugin {package} failed to load: {why}", err=True)
        build_app(registry)()
    except GalscaleError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except MemoryError:
        typer.echo("Error: memory ran out. Use a smaller input, or fewer --jobs.", err=True)
        sys.exit(BAD_INPUT)
    finally:
        gc.freeze()  # and as much again on the way out
