"""Tree ensembles: one representation, batch inference and a random forest."""
