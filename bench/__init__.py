"""Times the tools beside their peers, in one run. `./dev bench --help` lists the options."""
