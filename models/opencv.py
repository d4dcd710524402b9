"""OpenCV for the built-in plugins, checked for a clash of its distributions."""

from tidqn.files.opencv import cv2

__all__ = ["cv2"]
