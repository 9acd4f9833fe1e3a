import os

import pytest


@pytest.fixture(scope="session")
def spark():
    """Two executors in processes of their own, unless KGSQL_TEST_SPARK names another master."""
    pyspark = pytest.importorskip("pyspark")
    os.environ.setdefault("SPARK_HOME", pyspark.__path__[0])
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    session = (
        pyspark.sql.SparkSession.builder.master(
            os.environ.get("KGSQL_TEST_SPARK", "local-cluster[2,1,1536]")
        )
        .config("spark.sql.shuffle.partitions", 3)
        .config("spark.sql.adaptive.coalescePartitions.enabled", False)
        .config("spark.ui.enabled", False)
        .getOrCreate()
    )
    yield session
    session.stop()
