"""Two players take turns at Nim. One learns, and the other is a frozen rival."""
