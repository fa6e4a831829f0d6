"""Running a trained model, without PyTorch."""
