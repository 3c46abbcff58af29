Transform: AWS::Serverless-2016-10-31
Description: The shop's service

Parameters:
  Table:
    Type: String

Resources:
  Orders:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: orders
      Handler: app.handle
      Runtime: python3.13
      Environment:
        Variables:
          TABLE: !Ref Table
      Policies:
        - DynamoDBCrudPolicy:
            TableName: !Ref Table
