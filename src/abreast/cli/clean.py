import click


@click.command()
def clean() -> None:
    """Remove every slot that no comparison is using, of all repositories, and the cached copies of histories."""
    from abreast.errors import JobError
    from abreast.history.store.remote import remove_mirrors
    from abreast.model.numbers import amount, counted
    from abreast.system.streams import say
    from abreast.workspace.slots import cache_folder, trim

    cache = cache_folder()
    remove_mirrors()
    trimmed = trim(cache, 0)
    say(f"Removed {counted(len(trimmed.removed), 'slot')} ({amount(trimmed.freed, 'B')}) from {cache}.")
    if trimmed.in_use:
        say(f"Left {counted(trimmed.in_use, 'slot')} that a running comparison holds.")
    if trimmed.refused:
        folders = ", ".join(map(str, trimmed.refused))
        raise JobError(f"another user, such as a container's root, owns files in {folders}; remove that as root")
