"""An HTTP server for a predictor, with the REST routes of TF Serving."""
