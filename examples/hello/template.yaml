Transform: AWS::Serverless-2016-10-31

Resources:
  Hello:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: hello
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [arm64]
