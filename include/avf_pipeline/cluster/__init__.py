"""The Spark application, the bundle that ships it, and EMR's APIs."""
