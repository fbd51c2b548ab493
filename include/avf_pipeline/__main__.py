from avf_pipeline.cli import main

main(prog_name="avf")
