"""`avf bundle`"""

import click


@click.command()
@click.argument("dataset_file", metavar="DATASET.yaml", type=click.Path(dir_okay=False))
def command(dataset_file: str) -> None:
    """Pack the Spark job and its libraries for the cluster, and upload them to the store.

    Run it after each upgrade, from the version that Airflow has. It prints the bundle's URI, and
    does nothing more where that bundle is already there.
    """
    from avf_pipeline.cli.credentials import use_credentials
    from avf_pipeline.cluster.bundle import bundle_of_this_code
    from avf_pipeline.cluster.bundle.build import build, is_current
    from avf_pipeline.settings import load_dataset

    dataset = load_dataset(dataset_file)
    use_credentials(dataset)
    spark = dataset.spark
    bundle = bundle_of_this_code(spark, dataset.store)
    if is_current(bundle):
        click.echo("The bundle is up to date.", err=True)
    else:
        click.echo(f"Building for Python {spark.python} on Linux {spark.architecture}...", err=True)
        build(bundle, spark)
    if spark.bundle and spark.bundle.rstrip("/") != bundle.uri:
        click.echo("The job runs spark.bundle: set it to this URI, or remove it.", err=True)
    click.echo(bundle.uri)
