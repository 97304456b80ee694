"""What every model shares between its data and its results.

An `Estimator` is a model's options and its solver. A `Procedure` is that with every step before
it, and can be replayed on any rows. It gives a `FitRecord`, which all the layers above read, and
whose `Capabilities` say what else the model can give besides class scores.
"""
