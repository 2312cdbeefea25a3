"""What the tests share. None of it uses the product's code: it speaks the wire format itself."""
