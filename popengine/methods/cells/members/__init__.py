"""The members of the default method: rates on the evidence of homes, times smooth curves."""
