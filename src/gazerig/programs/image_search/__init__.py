"""The image search of Garkavijs et al. (2014), as a program and as a study."""
