"""nidsline from Python: a project as frames and tables, and each detector as a scikit-learn classifier."""
