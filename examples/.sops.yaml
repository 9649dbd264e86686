creation_rules:
  - path_regex: \.secret\.yaml$
    encrypted_regex: ^(data|stringData)$
    # Put here the public key that `age-keygen` prints.
    age: age1...
