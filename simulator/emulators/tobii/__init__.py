"""An emulated Tobii tracker, beneath the vendor's own Python layer."""
