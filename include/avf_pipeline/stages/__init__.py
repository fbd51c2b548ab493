"""One module for each task of the DAG, of the same name.

A stage is a plain function of a `Run`. It does what its days lack, commits each day as it goes,
and notes a day that it cannot do, so that the others go on. `workflow` calls them.
"""
