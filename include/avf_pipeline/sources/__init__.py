"""Where rows come from. Each kind of source becomes typed Parquet."""
