"""`robotd evaluate`: the tests of Lee et al. 2020, through the real runtime. Needs no PyTorch."""
