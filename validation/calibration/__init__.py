"""The calibration report: how often each default interval covers, and each test rejects.

    python -m validation.calibration

`grid` has the kinds of data, `figures` measures one sample, and `report` writes it up.
"""
