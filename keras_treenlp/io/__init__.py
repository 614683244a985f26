"""Reading and writing files of trees and texts. Nothing here imports TensorFlow."""
