import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for SHELL. Load it from the shell's start-up file.

    \b
        eval "$(abreast completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(click.get_current_context().find_root().command, {}, "abreast", "_ABREAST_COMPLETE").source())
