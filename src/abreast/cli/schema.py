import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of abreast.toml, with which an editor completes and checks it.

    \b
        abreast schema > abreast.schema.json
    """
    from importlib.resources import files

    click.echo(files("abreast.config").joinpath("schema.json").read_bytes(), nl=False)
