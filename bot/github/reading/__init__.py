"""Reading what people wrote on GitHub, as the model is given it."""
