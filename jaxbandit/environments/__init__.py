"""Value laws, the auction, plain arms and several markets."""
