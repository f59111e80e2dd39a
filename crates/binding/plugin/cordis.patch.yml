- insert:
    - id: laneway
      name: dsh-laneway
